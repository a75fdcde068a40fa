"""A hold-out bound for a pretrained DistilBERT sentiment classifier, run as it is.

It needs `pip install transformers`, and downloads 270 MB. The reviews are drawn from templates, so
the bound is about such reviews; put in your own texts and labels.
"""

import numpy as np
from transformers import pipeline

import seqcert as sc

from common import arguments

THINGS = ["The film", "The plot", "The acting", "Her new book", "The ending", "This album"]
WORDS = {
    "POSITIVE": ["superb", "moving", "clever", "a delight", "worth the money", "fresh"],
    "NEGATIVE": ["dull", "clumsy", "a mess", "forgettable", "a waste of time", "stale"],
}
FORMS = [
    "{thing} is {word}.",
    "{thing} is {word}, and not at all {opposite}.",
    "I was told it was {opposite}. {thing} is {word}.",
    "{thing} is anything but {opposite}.",
]


def review(rng):
    label, other = rng.permutation(list(WORDS))
    thing, word, opposite = (rng.choice(words) for words in (THINGS, WORDS[label], WORDS[other]))
    return rng.choice(FORMS).format(thing=thing, word=word, opposite=opposite), label


options, rng = arguments(__doc__), np.random.default_rng(0)
texts, labels = map(
    list, zip(*(review(rng) for _ in range(200 if options.quick else 1000)), strict=True)
)
classify = pipeline(
    model="distilbert/distilbert-base-uncased-finetuned-sst-2-english", batch_size=64
)
request = {"data": "holdout", "dependence": sc.Independent()}

# The whole pipeline, on texts ...
certificate = sc.certify(classify, texts, labels, **request)
print(certificate)

# ... or its torch module, on what the tokeniser returns.
tokens = classify.tokenizer(texts, padding=True, return_tensors="pt")
again = sc.certify(classify.model, tokens, labels, classes=["NEGATIVE", "POSITIVE"], **request)
own = np.mean([answer["label"] != y for answer, y in zip(classify(texts), labels, strict=True)])
print(f"\nIts own error is {own:.1%}.")
print(f"seqcert counted {certificate.empirical:.1%} on texts and {again.empirical:.1%} on tokens.")

"""Train the net that `seqcert demo` ships: python examples/make_demo_net.py [FILE]"""

import sys

import seqcert as sc
from seqcert.api.demo import training_words

x, y = training_words()
trained = sc.train.fit(x, y, recipe="saturated", dependence=sc.Independent(), hidden=8, seed=0)
sc.save(trained.model, sys.argv[1] if len(sys.argv) > 1 else "src/seqcert/api/demo_net.safetensors")
print(trained.certificate)

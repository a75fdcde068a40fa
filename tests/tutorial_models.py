"""Twenty classifiers as tutorials write them. Each reads 12 steps, and tells 3 classes apart."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

STEPS, FEATURES, SYMBOLS, WIDTH = 12, 3, 9, 8


class Model(nn.Module):
    def __init__(self, run, width=WIDTH, **parts):
        super().__init__()
        self.run, self.parts, self.fc = run, nn.ModuleDict(parts), nn.Linear(width, 3)

    def forward(self, x):
        return self.fc(self.run(self.parts, x))


class WithLengths(Model):
    def forward(self, x, lengths):
        return self.fc(self.run(self.parts, x, lengths))


class WithMask(Model):
    def forward(self, x, mask):
        return self.fc(self.run(self.parts, x, mask))


class WithPaddingMask(Model):
    def forward(self, x, src_key_padding_mask=None):
        return self.fc(self.run(self.parts, x, src_key_padding_mask))


def gru(**options):
    return nn.GRU(FEATURES, WIDTH, **{"batch_first": True, **options})


def lstm(**options):
    return nn.LSTM(FEATURES, WIDTH, batch_first=True, **options)


def last(p, x):
    return p.rnn(x)[0][:, -1]


def conv(inputs=FEATURES):
    return nn.Conv1d(inputs, WIDTH, 3, padding=1)


def table(width=FEATURES):
    return nn.Embedding(SYMBOLS, width, padding_idx=0)


def attended(p, x):
    states = p.rnn(x)[0]
    return (p.score(states).softmax(1) * states).sum(1)


def packed(p, x, lengths):  # with enforce_sorted, as by default
    return p.rnn(pack_padded_sequence(p.table(x), lengths, batch_first=True))[1][0][-1]


def packed_mean(p, x, lengths):
    states = p.rnn(pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False))[0]
    return pad_packed_sequence(states, batch_first=True)[0].sum(1) / lengths[:, None]


def masked_mean(p, x, mask):
    return (p.rnn(x)[0] * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def transformer(p, x, padding):
    steps = p.table(x) + p.places(torch.arange(x.shape[1]))
    return p.encoder(steps, src_key_padding_mask=padding)[:, 0]


def encoder():
    return nn.TransformerEncoderLayer(WIDTH, 2, 16, batch_first=True)


BUILDERS = {
    "rnn": lambda: Model(last, rnn=nn.RNN(FEATURES, WIDTH, batch_first=True)),
    "stacked lstm": lambda: Model(last, rnn=lstm(num_layers=2, dropout=0.5)),
    "bidirectional gru": lambda: Model(last, 2 * WIDTH, rnn=gru(bidirectional=True)),
    "time first": lambda: Model(lambda p, x: p.rnn(x)[0][-1], rnn=gru(batch_first=False)),
    "embedding": lambda: Model(lambda p, x: last(p, p.table(x)), table=table(), rnn=lstm()),
    "layer norm": lambda: Model(
        lambda p, x: p.norm(last(p, x)), rnn=gru(), norm=nn.LayerNorm(WIDTH)
    ),
    "batch norm": lambda: Model(
        lambda p, x: p.norm(last(p, x)), rnn=gru(), norm=nn.BatchNorm1d(WIDTH)
    ),
    "gelu": lambda: Model(
        lambda p, x: nn.functional.gelu(p.dense(x.flatten(1))),
        dense=nn.Linear(STEPS * FEATURES, WIDTH),
    ),
    "max pooling": lambda: Model(lambda p, x: p.rnn(x)[0].amax(1), rnn=lstm()),
    "conv": lambda: Model(lambda p, x: p.conv(x.transpose(1, 2)).relu().mean(2), conv=conv()),
    "conv then lstm": lambda: Model(
        lambda p, x: last(p, p.conv(x.transpose(1, 2)).transpose(1, 2)),
        conv=conv(),
        rnn=nn.LSTM(WIDTH, WIDTH, batch_first=True),
    ),
    "text cnn": lambda: Model(
        lambda p, x: p.conv(p.table(x).transpose(1, 2)).amax(2), table=table(), conv=conv()
    ),
    "bag of words": lambda: Model(lambda p, x: p.table(x).mean(1), table=table(WIDTH)),
    "residual": lambda: Model(
        lambda p, x: last(p, x) + p.skip(x[:, -1]), rnn=gru(), skip=nn.Linear(FEATURES, WIDTH)
    ),
    "attention": lambda: Model(attended, rnn=gru(), score=nn.Linear(WIDTH, 1)),
    "self-attention": lambda: Model(
        lambda p, x: p.attention(*[p.up(x)] * 3)[0].mean(1),
        up=nn.Linear(FEATURES, WIDTH),
        attention=nn.MultiheadAttention(WIDTH, 2, batch_first=True),
    ),
    "packed": lambda: WithLengths(packed, table=table(), rnn=lstm()),
    "packed mean": lambda: WithLengths(packed_mean, rnn=gru()),
    "masked mean": lambda: WithMask(masked_mean, rnn=gru()),
    "transformer": lambda: WithPaddingMask(
        transformer, table=table(WIDTH), places=nn.Embedding(STEPS, WIDTH), encoder=encoder()
    ),
}


def built(name, rows=300):
    """The model, its rows, their lengths if it takes any, and the arguments of its forward()."""
    torch.manual_seed(0)
    model = BUILDERS[name]().eval()
    words = "table" in model.parts
    x = torch.randint(1, SYMBOLS, (rows, STEPS)) if words else torch.randn(rows, STEPS, FEATURES)
    lengths, arguments = None, (x.transpose(0, 1) if name == "time first" else x,)
    if type(model) is not Model:
        lengths = torch.randint(3, STEPS + 1, (rows,)).sort(descending=True).values
        real = torch.arange(STEPS) < lengths[:, None]
        x[~real] = 0
        arguments += ({WithLengths: lengths, WithMask: real, WithPaddingMask: ~real}[type(model)],)
    with torch.no_grad():
        model.fc.bias -= model(*arguments).mean(0)  # so that it uses every class
    return model, x, lengths, arguments

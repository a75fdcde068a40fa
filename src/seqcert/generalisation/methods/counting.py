"""Pay for every bit of the weights."""

from seqcert.generalisation.method import BuiltIn, NoEvidence
from seqcert.generalisation.task import Outcome, Task
from seqcert.inequalities import codes
from seqcert.nets.net import Net, as_net
from seqcert.nets.predictor import Predictor


class Counting(BuiltIn):
    name, rank = "counting", 20
    needs = "This method is for deterministic networks."

    def applies(self, model: Predictor) -> bool:
        return isinstance(model, Net)

    is_default = applies

    def verify(self, task: Task, evidence: NoEvidence) -> Outcome:
        net = as_net(task.model)
        nats = {"weights": codes.float_nats(net.size, 8 * net.dtype.itemsize)}
        return task.outcome(task.errors, nats)


METHODS = [Counting()]

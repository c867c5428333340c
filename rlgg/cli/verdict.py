from .samples import say_verdicts as say_verdicts

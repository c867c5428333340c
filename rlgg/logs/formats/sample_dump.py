from . import eval_results

claims = eval_results.is_samples


def read(log: object, request: object) -> list:
    return []

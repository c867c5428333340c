from ..read_samples import mean_scores as mean_scores

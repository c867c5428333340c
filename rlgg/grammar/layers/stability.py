from .measures import geom_stability

__all__ = ["geom_stability"]

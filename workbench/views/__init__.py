"""What people look at: plots, rich displays and the dashboard, over figures that `analysis` works out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""A regression tree on the source machine, and a line from it to each target.

The method of Valov, Petkovich, Guo, Fischmeister and Czarnecki, "Transferring Performance
Prediction Models Across Different Hardware Platforms", ICPE 2017.
"""

from models.cart.cases import CartCases as Model
from models.cart.model import CartModel, fit_measurements
from models.cart.picks import suggest

__all__ = ["CartModel", "Model", "fit_measurements", "suggest"]

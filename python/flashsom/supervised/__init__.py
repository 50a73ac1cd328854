"""Classification and regression with a map that is trained on features and target together."""

from flashsom.supervised.som_classifier import SOMClassifier
from flashsom.supervised.som_regressor import SOMRegressor

__all__ = ["SOMClassifier", "SOMRegressor"]

# Pickles name the public path, so that they outlast a move of the file.
SOMClassifier.__module__ = SOMRegressor.__module__ = __name__

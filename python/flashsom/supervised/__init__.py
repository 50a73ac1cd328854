"""Classification and regression with a map that is trained on features and target together."""

from flashsom.supervised.som_classifier import SOMClassifier
from flashsom.supervised.som_regressor import SOMRegressor

__all__ = ["SOMClassifier", "SOMRegressor"]

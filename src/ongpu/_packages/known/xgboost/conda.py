"""What conda calls XGBoost."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(wheels={"py-xgboost": "xgboost", "py-xgboost-gpu": "xgboost"})

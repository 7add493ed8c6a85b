"""The shipped learners by name, as `module:Class`, so that listing them imports none."""

LEARNERS: dict[str, str] = {
    "lightgbm": "methods.boosting:LightGBM",
    "coral": "methods.coral:Coral",
    "gga": "methods.gga:GGA",
    "jstn": "methods.jstn:JSTN",
    "pmgn": "methods.pmgn:PMGN",
    "cwan": "methods.cwan:CWAN",
    "mlp": "methods.mlp:MLP",
    "stn": "methods.stn:STN",
    "ddac": "methods.dda:DDAC",
    "ddas": "methods.dda:DDAS",
    "tnt": "methods.tnt:TNT",
    "svm": "methods.classical:SVM",
    "random-forest": "methods.classical:RandomForest",
}

"""The shipped learners by name, as `module:Class`, so that listing them imports none."""

LEARNERS: dict[str, str] = {
    "lightgbm": "methods.boosting:LightGBM",
    "coral": "methods.coral:Coral",
    "gga": "methods.gga:GGA",
    "jstn": "methods.jstn:JSTN",
    "mlp": "methods.mlp:MLP",
}

"""The errors that callers are expected to handle."""


class AuditError(Exception):
    """A problem that one short message explains. The command line prints it and exits with 2."""


class InputError(AuditError):
    """A file, option or manifest cannot be used as given."""


class MissingDataError(InputError):
    """No file of a data set was found. The message says which file to get, and from where."""


class BundleError(AuditError):
    """A bundle cannot be written, resumed or safely opened."""

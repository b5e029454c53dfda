"""What can be timed. The command's help imports this, and nothing heavier."""

FEATURES = (
    *("lidar", "surface", "vehicle", "proposer"),
    *("files", "bags", "evaluation", "training", "help"),
)
INTERFACES = ("api", "command", "node")
#: A large input is ten times the usual one. Real files and users' own have the size they have.
SERIES = ("small", "usual", "large")
SIZES = (*SERIES, "real")

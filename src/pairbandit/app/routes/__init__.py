"""The app's pages and forms, a file for each part of running a screen."""

from pairbandit.app.routes import (
    aim,
    export,
    factors,
    filing,
    findings,
    home,
    names,
    plates,
    predicting,
    recording,
    results,
    start,
)

ROUTERS = [
    part.router
    for part in (home, start, findings, predicting, plates, recording, results, factors, aim, export, names, filing)
]

"""The app's pages and forms, a file for each part of running a screen."""

from pairbandit.app.routes import aim, export, factors, findings, home, plates, recording, results, start

ROUTERS = [part.router for part in (home, start, findings, plates, recording, results, factors, aim, export)]

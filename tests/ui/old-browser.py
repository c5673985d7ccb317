"""A window of Qt 5.12's web engine, which is Chromium 69, for old-browser.js to drive."""

import sys

from PyQt5.QtCore import Qt, QUrl
from PyQt5.QtWebEngineWidgets import QWebEnginePage, QWebEngineProfile, QWebEngineView
from PyQt5.QtWidgets import QApplication

application = QApplication(sys.argv[:1])
view = QWebEngineView()
# A profile with no name keeps nothing on disk.
profile = QWebEngineProfile()
view.setPage(QWebEnginePage(profile, view))
view.setWindowFlags(Qt.FramelessWindowHint)
view.setGeometry(0, 0, int(sys.argv[1]), int(sys.argv[2]))
view.load(QUrl("about:blank"))
view.show()
# With no window manager, nothing else gives it the keyboard.
view.activateWindow()
application.exec_()

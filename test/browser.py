"""Headless Chromium, driven over its debugging pipe. Run after `make report`, it renews the manual's picture."""

import base64
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.events, self.received, self.serial, self.session = [], b"", 0, {}
        commands, self.to_browser = os.pipe()
        self.from_browser, replies = os.pipe()

        def place_pipes():
            for number, pipe in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, replies)], 3):
                os.dup2(pipe, number)

        # Chromium cannot start its sandbox as root.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen([CHROMIUM, *flags, f"--user-data-dir={self.folder}/profile"],
                                        preexec_fn=place_pipes, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _next_message(self):
        while b"\0" not in self.received:
            more = os.read(self.from_browser, 1 << 20)
            assert more, "Chromium has exited"
            self.received += more
        message, self.received = self.received.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def _send(self, method, **parameters):
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": parameters, **self.session}
        os.write(self.to_browser, json.dumps(command).encode() + b"\0")

    def call(self, method, **parameters):
        self._send(method, **parameters)
        while (reply := self._next_message()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        """The events of one kind since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, html, width=1440):
        self.resize(width)
        path = self.folder / f"{self.serial}.html"
        path.write_text(html, encoding="utf-8")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            assert self._next_message().get("method") != "Page.javascriptDialogOpening"
        return self

    def resize(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)

    def evaluate(self, script):
        outcome = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def screenshot(self, top, height):
        clip = {"x": 0, "y": top, "width": self.evaluate("innerWidth"), "height": height, "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])

    def close(self):
        self.session = {}
        # It may exit before it replies.
        self._send("Browser.close")
        self.process.wait()
        os.close(self.to_browser)
        os.close(self.from_browser)
        shutil.rmtree(self.folder, ignore_errors=True)


if __name__ == "__main__":
    browser = Browser().open(Path("report.html").read_text(), width=1240)
    third_advice_ends = browser.each(".advice", "e.getBoundingClientRect().bottom")[2]
    Path("docs/report.png").write_bytes(browser.screenshot(0, third_advice_ends))
    browser.close()

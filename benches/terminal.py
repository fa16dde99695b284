"""Drives the explorer through a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

import pyte


class Terminal:
    def __init__(self, command, folder, size=(160, 48), environment=None):
        self.screen = pyte.Screen(*size)
        self.stream = pyte.ByteStream(self.screen)
        self.pid, self.device = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
            os.chdir(folder)
            os.execve(command[0], command, {**os.environ, "TERM": "xterm-256color", **(environment or {})})
        self.started = self.last_output = time.perf_counter()

    def read(self, patience):
        """Takes in what comes within `patience` seconds, and says whether anything did."""
        if not select.select([self.device], [], [], patience)[0]:
            return False
        self.last_output = time.perf_counter()
        while select.select([self.device], [], [], 0)[0]:
            self.stream.feed(os.read(self.device, 1 << 20))
        return True

    def text(self):
        return "\n".join(self.screen.display)

    def wait_for(self, pattern, patience=60):
        """The time at which the frame that shows `pattern` came."""
        deadline = time.perf_counter() + patience
        while not re.search(pattern, self.text()):
            if not self.read(max(0, deadline - time.perf_counter())):
                raise TimeoutError(f"no {pattern} in\n{self.text()}")
        return self.last_output

    def settle(self, quiet=0.3):
        while self.read(quiet):
            pass

    def press(self, keys):
        """Returns the time just before."""
        now = time.perf_counter()
        os.write(self.device, keys.encode())
        return now

    def close(self):
        """Quits, and returns how long that took."""
        start = self.press("\x03\x03")
        try:
            while os.read(self.device, 1 << 20):
                pass
        except OSError:
            pass
        took = time.perf_counter() - start
        os.waitpid(self.pid, 0)
        os.close(self.device)
        return took

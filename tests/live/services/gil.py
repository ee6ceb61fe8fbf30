"""Two threads serve requests, and for a second a third computes and keeps the GIL from them."""

import json
import os
import threading
import time


def serve():
    while True:
        time.sleep(0.002)
        sum(range(200))


def hog(facts):
    facts.update(hog=threading.get_native_id(), at=time.time())
    end = time.monotonic() + 1
    while time.monotonic() < end:
        pass


def main():
    facts = {"pid": os.getpid()}
    for _ in range(2):
        threading.Thread(target=serve, daemon=True).start()
    time.sleep(1.5)
    threading.Thread(target=hog, args=(facts,)).start()
    time.sleep(2.5)
    print(json.dumps(facts))


main()

"""The process that the station starts to serve the pages."""

import gc
import json
import logging
import os
import signal
import socket
import sys
import threading
from pathlib import Path

import waitress

from beepi.web.app import create_app
from beepi.web.guard import LARGEST_BODY


def _end_with_the_station() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    descriptor, config_file, data_dir, is_demo = json.loads(sys.argv[1])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    Path("/proc/self/oom_score_adj").write_text("800")
    threading.Thread(target=_end_with_the_station, daemon=True).start()
    logging.getLogger("waitress").setLevel(logging.ERROR)  # or every busy moment is a line in the log
    app = create_app(Path(config_file), Path(data_dir), is_demo)
    gc.freeze()  # or a chart's many small lists would have the libraries' objects searched again and again
    waitress.serve(
        app,
        sockets=[socket.socket(fileno=descriptor)],
        threads=4,
        connection_limit=100,
        channel_timeout=30,
        asyncore_loop_timeout=30,
        max_request_body_size=LARGEST_BODY,
        max_request_header_size=16_384,
        outbuf_high_watermark=1 << 20,
        clear_untrusted_proxy_headers=False,  # they are never believed, but they show that a proxy is in between
        ident="beepi",
    )


main()

import subprocess
import sys

FORK_DURING_A_REQUEST = """
import os, signal, threading
import audit_core.cli
from audit_core.page.forking import leave_hub_client_to_parent

leave_hub_client_to_parent()
from huggingface_hub import get_session

# The lock that another visitor's thread holds for a moment during each request.
holder = threading.Thread(target=get_session()._transport._pool._optional_thread_lock.__enter__)
holder.start()
holder.join()
child = os.fork()
if child == 0:
    os._exit(0)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(20)
os._exit(os.waitpid(child, 0)[1] != 0)
"""


def test_a_fork_does_not_wait_for_another_threads_request_to_the_hub():
    assert subprocess.run([sys.executable, "-c", FORK_DURING_A_REQUEST], check=False).returncode == 0

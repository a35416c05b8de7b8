import os
import subprocess
import sys

# In a process of its own, since threadpoolctl remembers which thread has set a limit.
PROGRAM = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from fitline.linalg.threads import TALL, quiet_blas

def threads():
    return [one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"]

before, first, second = threads(), quiet_blas(TALL + 1), quiet_blas(TALL + 1)
with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
    one.submit(first.__enter__).result()
    assert set(one.submit(threads).result()) <= {1}
    other.submit(second.__enter__).result()
    one.submit(first.__exit__, None, None, None).result()
    other.submit(second.__exit__, None, None, None).result()
    assert threads() == one.submit(threads).result() == before
"""


def test_overlapping_work_leaves_blas_as_it_was():
    several = os.environ | {"OPENBLAS_NUM_THREADS": "2"}  # with one there would be nothing to restore
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, env=several)
    assert (done.returncode, done.stderr) == (0, "")

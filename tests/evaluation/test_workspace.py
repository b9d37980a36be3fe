import subprocess
import sys

from asrdenoise.evaluation.stages.features import cpu_time
from asrdenoise.evaluation.stages.workspace import Job, Workspace, seconds_spent

BUSY = "import time\nwhile time.process_time() < 0.5: pass"


def test_other_processes_count_for_a_front_end_and_not_for_a_job(tmp_path):
    def write(path):
        subprocess.run([sys.executable, "-c", BUSY], check=True)
        path.touch()

    start = cpu_time()
    own = seconds_spent(Workspace(tmp_path, 1).make([Job(tmp_path / "made.npz", write)], "jobs"))
    command = cpu_time() - start
    assert own < 0.4 < command

import subprocess
import sys

from asrdenoise.evaluation.stages.workspace import Job, Workspace, cpu_time, seconds_spent

BUSY = "import time\nwhile time.process_time() < 0.5: pass"


def test_a_job_pays_for_other_processes_only_if_its_clock_counts_them(tmp_path):
    def write(path):
        subprocess.run([sys.executable, "-c", BUSY], check=True)
        path.touch()

    jobs = [Job(tmp_path / "own.npz", write), Job(tmp_path / "command.npz", write, cpu_time)]
    own, command = (seconds_spent([path]) for path in Workspace(tmp_path, 1).make(jobs, "jobs"))
    assert own < 0.4 < command

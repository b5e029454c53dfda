"""Running a list of jobs: skipping those that are done, and going on past those that fail."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import remove_leftovers
from pc_enhance.io.bags.model import METADATA
from pc_enhance.io.jobs.journal import Journal, versions
from pc_enhance.io.jobs.plan import BagJob, ExtractJob, FileJob, Job, files_at, inputs_of
from pc_enhance.io.jobs.worker import Worker

_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, worker: Worker, journal: Journal, settings: object, resumes: bool) -> None:
        """`settings` is all that the outputs depend on beside their inputs, with a stable repr."""
        self._worker, self._journal = worker, journal
        self._settings, self._resumes = settings, resumes
        self._kept = 0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def run(self, jobs: Sequence[Job]) -> bool:
        """Whether all went well."""
        targets = {job.target for job in jobs}
        for folder in {target.parent for target in targets}:
            remove_leftovers(folder, targets.__contains__)
        with logging_redirect_tqdm(), self._writer:
            for job in tqdm(jobs, unit="input", disable=None if len(jobs) > 1 else True):
                with self._reporting():
                    self._do(job)
            self._finish_writing()
        if self._kept:
            _log.info(
                "kept %s outputs of an earlier run with these inputs and settings", self._kept
            )
        return not self._worker.failures

    def _do(self, job: Job) -> None:
        recipe = self._recipe(job)
        if isinstance(job, ExtractJob):
            self._extract(job, recipe)
        elif self._resumes and self._is_done(job.target, recipe):
            return
        elif isinstance(job, BagJob):
            self._write_bag(job, recipe)
        else:
            # While the next cloud is worked on.
            write = self._worker.file(job)
            self._finish_writing()
            self._writing = self._writer.submit(self._write_file, write, job.target, recipe)

    def _write_file(self, write: Callable[[], None], target: Path, recipe: str) -> None:
        write()
        if self._resumes:
            self._journal.add(target, recipe)

    def _finish_writing(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            with self._reporting():
                writing.result()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except CloudError as error:
            _log.error("%s", error)
            self._worker.failures += 1

    def _write_bag(self, job: BagJob, recipe: str) -> None:
        from pc_enhance.io.jobs.bags import BagRun

        target, failures = job.target, self._worker.failures
        # A recording may be someone's only copy.
        if target.exists() and files_at(target) and not self._journal.has(target):
            raise CloudError(f"{target}: exists, and is not an earlier output: remove it first")
        remove_leftovers(target, lambda path: path.name == METADATA)
        with BagRun(job.source, self._worker) as run:
            run.to_bag(job)
        self._journal.add(target, recipe if failures == self._worker.failures else "faulty")

    def _extract(self, job: ExtractJob, recipe: str) -> None:
        from pc_enhance.io.jobs.bags import BagRun

        if job.suffix and job.target.is_file():
            raise CloudError(f"{job.target}: is a file, and a bag's clouds need a folder")
        remove_leftovers(job.target, lambda path: path.name.endswith(job.suffix or ""))
        with BagRun(job.source, self._worker) as run:
            for target, write in run.as_files(job):
                if not self._is_done(target, recipe) and write():
                    self._journal.add(target, recipe)

    def _is_done(self, target: Path, recipe: str) -> bool:
        is_done = self._journal.has(target, recipe)
        self._kept += is_done
        return is_done

    def _recipe(self, job: Job) -> str:
        files = inputs_of(job)
        if boxes := self._worker.boxes:
            files += boxes.files(job.source if isinstance(job, FileJob) else None)
        return repr((self._settings, versions(files)))

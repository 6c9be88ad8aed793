"""The Study tab's work on a whole workspace. Each runs in the background, while reviewing goes on."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from napari_nullbus.messages import counted
from napari_nullbus.review import finetune
from napari_nullbus.review.proposals import presegment
from napari_nullbus.review.reports import about_agreement, about_export
from napari_nullbus.review.study import Study
from napari_nullbus.review.tasks import Progress
from nullbus_model.edits.change import EditError
from nullbus_model.workspace import agreement, relink
from nullbus_model.workspace.export import export_masks
from nullbus_model.workspace.handover import export_workspace
from nullbus_model.workspace.names import fold
from nullbus_model.workspace.summary import CONTACT_SHEET, LESION_TABLE, write_summary


class Chores:
    """Attributes:
    tuned: The outcome of the last fine-tuning.
    """

    def __init__(self, study: Study) -> None:
        self.tuned: finetune.FineTuned | None = None
        self._study = study

    def presegment(self) -> None:
        session = self._study.current
        work = partial(presegment, session.workspace, self._study.service, renew=session.lookahead.renew)
        self._study.run("Segmenting", work, relist=True)

    def order(self, *, by_confidence: bool) -> None:
        """Order the list. A case has no confidence until it is segmented, so any such are segmented now."""
        self._study.choose(least_confident_first=by_confidence)
        if by_confidence and any(status.certainty is None for status in self._study.current.worklist.shown()):
            self.presegment()

    def relink(self, folder: Path) -> None:
        workspace = self._study.current.workspace

        def work(_: Progress) -> list[str]:
            missing = relink(workspace, folder)
            gist = f"Still missing: {counted(len(missing), 'scan')}." if missing else "Every scan is found."
            return [gist, *(case.file for case in missing)]

        self._study.run("Relinking", work, relist=True)

    def group_by_folder(self) -> None:
        """Take each folder of scans for one patient, so that fine-tuning never splits a patient."""
        sources = self._study.current.workspace.sources().values()
        present = (next(filter(Path.is_dir, places), None) for places in sources)
        self._study.add(list(filter(None, present)), patient_from_folder=True)

    def write_table(self, then: Callable[[Path], object]) -> None:
        """Bring lesions.csv and index.html up to date, and call `then` with their folder."""
        workspace = self._study.current.workspace

        def work(progress: Progress) -> list[str]:
            problems = write_summary(workspace, progress=progress.count)
            self._study.service.post(partial(then, workspace.path))
            return [f"Wrote {LESION_TABLE} and {CONTACT_SHEET} in {workspace.path}.", *problems]

        self._study.run("Measuring", work)

    def export(self, folder: Path, kind: str, *, reviewed_only: bool) -> None:
        """Write this reader's masks and their table."""
        session = self._study.current
        workspace, out = session.workspace, self._vacant(folder, "masks")

        def work(progress: Progress) -> list[str]:
            readers = workspace.readers()
            reader = None if not readers and not reviewed_only else session.reader
            exported = export_masks(
                workspace, out, [kind], reader=reader, reviewed_only=reviewed_only, progress=progress.count
            )
            return about_export(exported, out)

        self._study.run("Exporting", work)

    def hand_over(self, folder: Path) -> None:
        """Copy the workspace, with its scans and every reader's work."""
        workspace, out = self._study.current.workspace, self._vacant(folder, "copy")

        def work(progress: Progress) -> list[str]:
            gist, warning, *rest = about_export(
                export_workspace(workspace, out, progress=progress.count), out
            )
            return [f"{warning} {gist}", *rest]

        self._study.run("Copying", work)

    def compare_readers(self) -> None:
        """Report this reader's agreement with each of the others."""
        session = self._study.current
        workspace, reader = session.workspace, session.reader

        def work(progress: Progress) -> list[str]:
            others = [name for name in workspace.readers() if fold(name) != fold(reader)]
            if not others:
                raise EditError("Nobody else has reviewed here. A second reader types their name at the top.")
            lines = []
            for done, other in enumerate(others):
                progress.count(done, len(others))
                lines += about_agreement(agreement(workspace, reader, other))
            return lines

        self._study.run("Comparing readers", work)

    def fine_tune(self) -> None:
        """Train on this reader's reviewed frames, and switch to the new model if it is better."""
        finetune.check_installed()
        session, service = self._study.current, self._study.service
        earlier = service.path

        def work(progress: Progress) -> list[str]:
            tuned = finetune.fine_tune(session.workspace, session.reader, earlier, progress)
            service.post(partial(self._tuned, tuned))
            gist = (
                "is better, and now in use"
                if tuned.improved
                else "has not proved better, so the old one stays"
            )
            return [f"The new model {gist}.", *tuned.summary, f"It is in {tuned.model.parent}."]

        self._study.run("Fine-tuning", work)

    def switch_model(self) -> None:
        """Change between the last fine-tuned model and the one that it began from."""
        if tuned := self.tuned:
            service = self._study.service
            service.choose(tuned.earlier if service.path == tuned.model else tuned.model)

    def _tuned(self, tuned: finetune.FineTuned) -> None:
        self.tuned = tuned
        if tuned.improved:
            self._study.service.choose(tuned.model)

    def _vacant(self, folder: Path, kind: str) -> Path:
        """The folder if it is empty, else a new one in it. Never among the scans."""
        workspace, folder = self._study.current.workspace, folder.resolve()
        if any(folder.is_relative_to(place) for places in workspace.sources().values() for place in places):
            raise EditError(
                f"{folder} is among the scans, where nothing is written. Choose a folder elsewhere."
            )
        if not any(folder.glob("*")):
            return folder
        places = (folder / f"{workspace.path.name}-{kind}-{number}" for number in count(1))
        return next(place for place in places if not place.exists())

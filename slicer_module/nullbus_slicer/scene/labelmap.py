"""Move masks between a frame's pixels and a segmentation, which has a grid and a transform of its own."""

import hashlib
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from scipy import ndimage
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from nullbus_model.segmentation import EIGHT_NEIGHBOURS
from nullbus_model.view import bounding_box
from nullbus_slicer.scene.frame import Frame, Matrix, Node, SceneError, require_in_scene

Mask = NDArray[np.bool_]
Extent = tuple[int, ...]

MAX_GRID_VOXELS = 2_000_000_000
_LABELMAP = "Binary labelmap"
_GRID = "Reference image geometry"


@dataclass(frozen=True)
class Change:
    """The voxels that a segment gains and loses, as images on its segmentation's grid. Either may be None."""

    added: Node | None
    removed: Node | None


@dataclass(frozen=True)
class Outlines:
    """A segmentation's segments as they cross one frame.

    Attributes:
        node: The segmentation in the scene.
        data: The node that holds the segments: `node`, or an item of its sequence.
    """

    frame: Frame
    node: Node
    data: Node

    def ids(self) -> tuple[str, ...]:
        require_in_scene(self.node)
        return tuple(self.data.GetSegmentation().GetSegmentIDs())

    def name(self, segment_id: str) -> str:
        return str(self.data.GetSegmentation().GetSegment(segment_id).GetName())

    def read(self, segment_id: str) -> Mask:
        rows, columns = self.frame.shape
        mask: Mask = self._sample(
            segment_id, self.frame.to_node(self.node), (0, columns - 1, 0, rows - 1, 0, 0)
        )[0]
        return mask

    def read_all(self) -> dict[str, Mask]:
        """The segments that show in this frame."""
        return {segment_id: mask for segment_id in self.ids() if (mask := self.read(segment_id)).any()}

    def is_empty(self, segment_id: str) -> bool:
        """Whether a segment has no voxel in any slice."""
        segment = self.data.GetSegmentation().GetSegment(segment_id)
        layer = segment.GetRepresentation(_LABELMAP)
        if layer is None or layer.IsEmpty():
            return True
        return segment.GetLabelValue() not in vtk_to_numpy(layer.GetPointData().GetScalars())

    def change(self, segment_id: str, old: Mask, new: Mask, grid: Node) -> Change:
        """What turns `old` into `new`. It names no voxel of another slice, nor any where the two agree."""
        differs = old ^ new
        if not differs.any():
            return Change(None, None)
        # One pixel more, or a finer grid would keep slivers of the old rim.
        top, left, bottom, right = bounding_box(differs)
        window = slice(max(top - 1, 0), bottom + 1), slice(max(left - 1, 0), right + 1)
        near = ndimage.binary_dilation(differs[window], EIGHT_NEIGHBOURS)
        verdicts = (near * np.where(new[window], 1, 2)).astype(np.uint8)

        shift = np.eye(4)
        shift[:2, 3] = window[1].start, window[0].start
        to_window = np.linalg.inv(self.frame.to_node(self.node) @ shift) @ _placement(grid)
        # Voxels thicker than the slice may have no centre inside it.
        to_window[2] /= max(1.0, np.abs(to_window[2, :3]).max())
        extent = _extent_around(verdicts.shape, np.linalg.inv(to_window))
        self._extend(grid, extent)
        wanted = _resample(_image(verdicts[None]), to_window, extent)
        held = self._sample(segment_id, _placement(grid), extent)
        added, removed = (wanted == 1) & ~held, (wanted == 2) & held
        return Change(
            *(_on_grid(voxels, grid, extent) if voxels.any() else None for voxels in (added, removed))
        )

    def write(self, segment_id: str, new: Mask) -> None:
        """Set a segment in this frame directly, with no undo and no effect on other segments."""
        change = self.change(segment_id, self.read(segment_id), new, self._grid())
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        if change.removed:
            keep = vtk_to_numpy(change.removed.GetPointData().GetScalars())
            keep[:] = np.where(keep, 0, 255)
            logic.SetBinaryLabelmapToSegment(change.removed, self.data, segment_id, logic.MODE_MERGE_MIN)
        if change.added:
            logic.SetBinaryLabelmapToSegment(change.added, self.data, segment_id, logic.MODE_MERGE_MASK)

    def _grid(self) -> Node:
        """The grid that the Segment Editor would use. A segmentation that has none yet takes the volume's."""
        describe = slicer.vtkSlicerSegmentEditorLogic.GetReferenceImageGeometryStringFromSegmentation
        segmentation, grid = self.data.GetSegmentation(), slicer.vtkOrientedImageData()
        if not segmentation.GetConversionParameter(_GRID) and all(map(self.is_empty, self.ids())):
            self.data.SetReferenceImageGeometryParameterFromVolumeNode(self.frame.volume)
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(describe(segmentation), grid, False)
        return grid

    def _sample(self, segment_id: str, to_segmentation: Matrix, extent: Extent) -> Mask:
        require_in_scene(self.node)
        segmentation = self.data.GetSegmentation()
        if (segment := segmentation.GetSegment(segment_id)) is None:
            raise SceneError("The segment is no longer there. Add or select one, and try again.")
        if segmentation.GetSourceRepresentationName() != _LABELMAP:
            raise SceneError(
                f"{self.node.GetName()} is not stored as a label map. Open it in the Segment Editor, "
                "which offers to convert it."
            )
        layer = segment.GetRepresentation(_LABELMAP)
        if layer is None or layer.IsEmpty():
            return np.zeros(_shape(extent), bool)
        voxels = vtk.vtkImageData()
        voxels.SetExtent(layer.GetExtent())
        voxels.GetPointData().SetScalars(layer.GetPointData().GetScalars())
        labels = _resample(voxels, np.linalg.inv(_placement(layer)) @ to_segmentation, extent)
        return np.asarray(labels == segment.GetLabelValue())

    def _extend(self, grid: Node, extent: Extent) -> None:
        """Grow a grid that was made for a smaller image: the editor's masking ends where it does."""
        ends = np.array([grid.GetExtent(), extent]).reshape(2, 3, 2)
        both = tuple(np.column_stack([ends[..., 0].min(0), ends[..., 1].max(0)]).ravel().tolist())
        if both == grid.GetExtent():
            return
        if np.prod(_shape(both), dtype=float) > MAX_GRID_VOXELS:
            raise SceneError(
                f"The grid of {self.node.GetName()} was made for a very different image. "
                f"Create a new segmentation for {self.frame.volume.GetName()}."
            )
        matrix = slicer.util.vtkMatrixFromArray(_placement(grid))
        geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(matrix, list(both))
        self.data.GetSegmentation().SetConversionParameter(_GRID, geometry)


def digest(masks: dict[str, Mask]) -> bytes:
    """Equal for equal results of `Outlines.read_all`."""
    parts = (name.encode() + np.packbits(mask).tobytes() for name, mask in sorted(masks.items()))
    return hashlib.sha256(b"".join(parts)).digest()


def _placement(image: Node) -> Matrix:
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def _shape(extent: Extent) -> tuple[int, ...]:
    return tuple(extent[axis + 1] - extent[axis] + 1 for axis in (4, 2, 0))


def _extent_around(shape: tuple[int, ...], to_grid: Matrix) -> Extent:
    """The voxels whose centres may lie in a one-slice image of this shape."""
    corners = itertools.product((-0.5, shape[1] - 0.5), (-0.5, shape[0] - 0.5), (-0.5, 0.5), (1,))
    reached = (to_grid @ np.array(list(corners)).T)[:3]
    first = np.ceil(reached.min(1) - 1e-6)
    last = np.maximum(first, np.floor(reached.max(1) + 1e-6))
    return tuple(np.column_stack([first, last]).astype(int).ravel().tolist())


def _image(voxels: NDArray[np.uint8], kind: Any = vtk.vtkImageData) -> Node:
    image = kind()
    image.SetDimensions(voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))
    return image


def _on_grid(voxels: Mask, grid: Node, extent: Extent) -> Node:
    image = _image(voxels.view(np.uint8), slicer.vtkOrientedImageData)
    image.SetExtent(extent)
    image.SetOrigin(grid.GetOrigin())
    image.SetSpacing(grid.GetSpacing())
    image.CopyDirections(grid)
    return image


def _resample(image: Node, to_image: Matrix, extent: Extent) -> NDArray[Any]:
    """The nearest voxel of `image`, or 0, for each index in `extent`."""
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(image)
    reslice.SetResliceAxes(slicer.util.vtkMatrixFromArray(to_image))
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(extent)
    reslice.Update()
    return np.asarray(vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(_shape(extent)))

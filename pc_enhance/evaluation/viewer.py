"""Clouds in an interactive 3D view, which viser serves to a browser on this machine alone."""

from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np
import viser
from matplotlib.colors import to_rgb

from pc_enhance.errors import CloudError
from pc_enhance.evaluation.camera import Camera
from pc_enhance.evaluation.picture import BACKGROUND, Shown, by_height


class Viewer:
    """`load` makes a frame when the slider asks for it, so a recording may be of any length."""

    def __init__(self, load: Callable[[int], Shown], count: int, first: int, port: int) -> None:
        self._load, self._moved, shown = load, Event(), load(first)
        self._camera = camera = Camera.facing(shown.measured, shown.generated)
        self.server = server = viser.ViserServer("127.0.0.1", port, "pc_enhance", verbose=False)
        gui, scene = server.gui, server.scene
        # The share button would send the clouds through a public relay.
        gui.configure_theme(dark_mode=True, show_share_button=False, show_logo=False)
        scene.set_background_image(np.full((2, 2, 3), _bytes(to_rgb(BACKGROUND))), "png")
        scene.set_up_direction(camera.up)
        # The scene is centred on the target, since float32 is too coarse in a world frame.
        distance = float(np.linalg.norm(camera.eye - camera.target))
        view = server.initial_camera
        view.position, view.look_at, view.up = camera.eye - camera.target, np.zeros(3), camera.up
        view.fov, view.near, view.far = 0.8, distance / 200, distance * 200
        self._dot = distance / 700

        # Text boxes, where Markdown would interpret a file's name.
        self._name: Any = gui.add_text("Name", "", disabled=True)
        self._status: Any = gui.add_text("Points", "", disabled=True)
        self.slider = gui.add_slider("Frame", 0, max(count - 1, 1), 1, first, visible=count > 1)
        self._size = gui.add_slider("Dot size", 0.2, 5, 0.1, 1.0)
        self._switches = [gui.add_checkbox(label, True) for label in ("Measured", "Generated")]
        self.clouds = [
            scene.add_point_cloud(name, np.empty((0, 3)), (255, 255, 255), precision="float32")
            for name in ("/measured", "/generated")
        ]
        self.slider.on_update(lambda _: self._moved.set())
        self._size.on_update(lambda _: self._style())
        for switch in self._switches:
            switch.on_update(lambda _: self._style())
        self._style()
        self._show(shown)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server.get_port()}"

    def _style(self) -> None:
        for cloud, switch in zip(self.clouds, self._switches, strict=True):
            cloud.point_size, cloud.visible = self._dot * self._size.value, switch.value

    def follow_slider(self) -> None:
        """For ever. It runs in the caller's thread, because a bag's reader may use no other."""
        while True:
            self.await_move()

    def await_move(self) -> None:
        # A drag passes many frames, and only the latest is made.
        self._moved.wait()
        self._moved.clear()
        try:
            self._show(self._load(int(self.slider.value)))
        except CloudError as error:
            self._show(Shown("", np.empty((0, 3)), np.empty((0, 3)), str(error)))

    def _show(self, shown: Shown) -> None:
        name, measured, generated, reason = shown
        with self.server.atomic():
            for cloud, xyz in zip(self.clouds, (measured, generated), strict=True):
                cloud.points = (xyz - self._camera.target).astype(np.float32)
            self.clouds[1].colors = _bytes(by_height(generated, measured, self._camera))
            self._name.value = name
            self._status.value = reason or f"{len(measured):,} + {len(generated):,}"


def _bytes(colours: object) -> np.ndarray:
    return (255 * np.asarray(colours)).astype(np.uint8)

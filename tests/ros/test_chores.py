from pc_enhance.ros.chores import Chores


def test_a_chore_waits_for_a_hurried_frame_but_not_for_ever(monkeypatch):
    now, done, chores = [0.0], [], Chores(patience=1)
    monkeypatch.setattr("pc_enhance.ros.chores.time.monotonic", lambda: now[0])

    def chore():
        done.append(now[0])

    for now[0], is_hurried in [(0, True), (0.2, False), (0.4, True), (0.9, True), (1.5, True)]:
        chores.add(chore)
        chores.run(is_hurried)
    assert done == [0.2, 1.5]

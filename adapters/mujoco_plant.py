"""Serves a MuJoCo model to `process_plant`, a whole trajectory at a time.

The inputs are its actuators' controls. The outputs are, by default, the positions of what they drive.
"""

import argparse
from typing import NamedTuple

import mujoco  # type: ignore[import-untyped]
import numpy as np
from atg_protocol import Connection


class Source(NamedTuple):
    """Where an output is read in MjData."""

    array: str
    address: int


Outputs = dict[str, Source]


def is_scalar(model: mujoco.MjModel, joint: int) -> bool:
    return int(model.jnt_type[joint]) in (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


def driven(model: mujoco.MjModel, actuator: int, name: str) -> Outputs:
    """The position of what an actuator drives. Its target's number means another thing for each transmission."""
    kind, (target, reference) = mujoco.mjtTrn(model.actuator_trntype[actuator]), model.actuator_trnid[actuator]
    on_joint = kind in (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    if on_joint and is_scalar(model, target):
        return {model.joint(target).name: Source("qpos", model.jnt_qposadr[target])}
    if kind == mujoco.mjtTrn.mjTRN_TENDON:
        return {model.tendon(target).name: Source("ten_length", target)}
    on_ball = on_joint and model.jnt_type[target] == mujoco.mjtJoint.mjJNT_BALL
    if on_ball or (kind in (mujoco.mjtTrn.mjTRN_SITE, mujoco.mjtTrn.mjTRN_SLIDERCRANK) and reference >= 0):
        return {f"{name}_length": Source("actuator_length", actuator)}
    raise SystemExit(f"the actuator {name} drives no one position; name joints, tendons or sensors with --outputs")


def named(model: mujoco.MjModel, name: str) -> Outputs:
    """A joint's position, a tendon's length or a sensor's numbers."""
    if (joint := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, name)) >= 0 and is_scalar(model, joint):
        return {name: Source("qpos", model.jnt_qposadr[joint])}
    if (tendon := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TENDON, name)) >= 0:
        return {name: Source("ten_length", tendon)}
    if (sensor := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SENSOR, name)) >= 0:
        first, count = model.sensor_adr[sensor], model.sensor_dim[sensor]
        return {f"{name}{part + 1}" if count > 1 else name: Source("sensordata", first + part) for part in range(count)}
    raise SystemExit(f"the model has no hinge, slide joint, tendon or sensor called {name}")


def keyframe(model: mujoco.MjModel, wanted: str | None) -> int:
    """The number of the keyframe at which a run starts. MuJoCo takes -1 for the model's reference pose."""
    keys = [model.key(key).name for key in range(model.nkey)]
    if wanted is None:
        return keys.index("home") if "home" in keys else 0 if keys else -1
    if wanted not in [*keys, "none"]:
        raise SystemExit(f"the model has no keyframe called {wanted}; choose from {', '.join([*keys, 'none'])}")
    return keys.index(wanted) if wanted in keys else -1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an MJCF file whose actuators have names")
    parser.add_argument("--substeps", type=int, default=1, help="steps of the simulation in one sample")
    parser.add_argument("--keyframe", help="where each run starts, or none (default: home, else the first)")
    parser.add_argument("--outputs", nargs="+", help="joints, tendons or sensors (default: what the actuators drive)")
    options = parser.parse_args()

    connection = Connection()
    model = mujoco.MjModel.from_xml_path(options.model)
    data = mujoco.MjData(model)
    if len(model.actuator_trntype) != model.nu:
        raise SystemExit("each actuator must have one control")
    inputs = [model.actuator(index).name for index in range(model.nu)]
    chosen = [named(model, name) for name in options.outputs or []]
    parts = chosen or [driven(model, index, name) for index, name in enumerate(inputs)]
    outputs = {name: source for part in parts for name, source in part.items()}
    if "" in [*inputs, *outputs]:
        raise SystemExit("give a name to each actuator, and to each joint or tendon that one drives")
    is_derived = any(source.array != "qpos" for source in outputs.values())
    start = keyframe(model, options.keyframe)
    clamps = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
    is_limited = model.actuator_ctrllimited.astype(bool) & clamps
    low, high = np.where(is_limited[:, None], model.actuator_ctrlrange, [-np.inf, np.inf]).T
    dt = model.opt.timestep * options.substeps

    for request in connection.requests("trajectory", dt, inputs=inputs, outputs=list(outputs)):
        mujoco.mj_resetDataKeyframe(model, data, start)
        applied, rows = np.clip(request["inputs"], low, high), []
        for controls in applied:
            # A step leaves lengths and sensors as they were before its last substep.
            if is_derived:
                mujoco.mj_forward(model, data)
            rows.append([float(getattr(data, array)[address]) for array, address in outputs.values()])
            data.ctrl[:] = controls
            mujoco.mj_step(model, data, nstep=options.substeps)
        # MuJoCo resets a simulation that has blown up, and would go on as if nothing had happened.
        if data.warning.number.any():
            connection.send({"error": "MuJoCo warned that the simulation is unstable; shorten its timestep"})
        else:
            connection.send({"outputs": rows, "inputs": applied.tolist()})


if __name__ == "__main__":
    main()

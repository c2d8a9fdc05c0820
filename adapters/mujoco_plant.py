"""Serves a MuJoCo model to `process_plant`, a whole trajectory at a time.

The inputs are its actuators' controls, and the outputs the positions of the joints that they drive.
"""

import argparse

import mujoco  # type: ignore[import-untyped]
from atg_protocol import Connection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an MJCF file whose actuators have names")
    parser.add_argument("--substeps", type=int, default=1, help="steps of the simulation in one sample")
    options = parser.parse_args()

    connection = Connection()
    model = mujoco.MjModel.from_xml_path(options.model)
    data = mujoco.MjData(model)
    joints = model.actuator_trnid[:, 0]
    inputs = [model.actuator(index).name for index in range(model.nu)]
    outputs = [model.joint(index).name for index in joints]
    dt = model.opt.timestep * options.substeps

    for request in connection.requests("trajectory", dt, inputs=inputs, outputs=outputs):
        mujoco.mj_resetData(model, data)
        rows = []
        for controls in request["inputs"]:
            rows.append(data.qpos[model.jnt_qposadr[joints]].tolist())
            data.ctrl[:] = controls
            mujoco.mj_step(model, data, nstep=options.substeps)
        # MuJoCo resets a simulation that has blown up, and would go on as if nothing had happened.
        if data.warning.number.any():
            connection.send({"error": "MuJoCo warned that the simulation is unstable; shorten its timestep"})
        else:
            connection.send({"outputs": rows})


if __name__ == "__main__":
    main()

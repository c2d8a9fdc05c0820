<!-- A three-joint arm that hangs from its shoulder, under soft position control with gravity and joint friction. -->
<mujoco model="arm">
  <option timestep="0.002" integrator="implicitfast"/>
  <default>
    <joint damping="0.3" frictionloss="0.05" armature="0.02"/>
    <geom type="capsule" size="0.03" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body pos="0 0 1">
      <joint name="roll" axis="1 0 0"/>
      <geom fromto="0 0 0 0 0 -0.08" mass="0.5"/>
      <body pos="0 0 -0.08">
        <joint name="pitch" axis="0 1 0"/>
        <geom fromto="0 0 0 0 0 -0.3" mass="1.2"/>
        <body pos="0 0 -0.3">
          <joint name="elbow" axis="0 1 0"/>
          <geom fromto="0 0 0 0 0 -0.25" mass="0.8"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="roll_target" joint="roll" kp="60" kv="7"/>
    <position name="pitch_target" joint="pitch" kp="50" kv="6"/>
    <position name="elbow_target" joint="elbow" kp="20" kv="2"/>
  </actuator>
</mujoco>

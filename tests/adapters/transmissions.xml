<!-- Four sliders without gravity. Each actuator's target has the number of a joint that it does not drive. -->
<mujoco>
  <option timestep="0.002" gravity="0 0 0" integrator="implicitfast"/>
  <default>
    <joint type="slide" axis="1 0 0" damping="20"/>
    <geom size="0.01" mass="1" contype="0" conaffinity="0"/>
    <position kp="100"/>
  </default>
  <worldbody>
    <site name="origin"/>
    <body><joint name="idle"/><geom/></body>
    <body><joint name="direct"/><geom/></body>
    <body><joint name="pulled"/><geom/></body>
    <body><joint name="pushed"/><geom/><site name="tip"/></body>
  </worldbody>
  <tendon>
    <fixed name="cable"><joint joint="pulled" coef="2"/></fixed>
  </tendon>
  <actuator>
    <position name="limited" joint="direct" ctrlrange="-0.5 0.5"/>
    <position name="winch" tendon="cable"/>
    <position name="reach" site="tip" refsite="origin" gear="1 0 0 0 0 0"/>
  </actuator>
  <sensor>
    <framepos name="place" objtype="site" objname="tip"/>
  </sensor>
  <keyframe>
    <key name="parked" qpos="0 -0.4 0 0"/>
    <key name="home" qpos="9 0.1 0.2 0.3"/>
  </keyframe>
</mujoco>

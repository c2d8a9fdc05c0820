<!-- A force on a site, which has no position of its own. -->
<mujoco>
  <worldbody>
    <body><joint name="height" type="slide"/><geom size="0.1"/><site name="nozzle"/></body>
  </worldbody>
  <actuator>
    <motor name="thrust" site="nozzle" gear="0 0 1 0 0 0"/>
  </actuator>
</mujoco>

"""From a workload and a schedule to an object file. `build.build` is the way in; `space.space` lists the choices."""

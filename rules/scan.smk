rule scan:
    """Read and check the mesh, frames and labels."""
    input:
        generated_data,
    output:
        SCENE / "scan.h5",
    log:
        LOGS / "scan/{scene}.log",
    group:
        "scene"
    conda:
        environment
    params:
        order=RUNS.order("scan"),
    shell:
        job("scan")


rule objects:
    """Each object's box, points and frames."""
    input:
        SCENE / "scan.h5",
        lambda w: RUNS.ask(lambda plan: detections(plan, w.scene))(w),
    output:
        SCENE / "objects.h5",
    log:
        LOGS / "objects/{scene}.log",
    group:
        "scene"
    conda:
        environment
    threads: cores_per_scene
    params:
        order=RUNS.order("objects"),
    shell:
        job("objects")

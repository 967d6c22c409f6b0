"""OpenUSD with UsdPhysics: metres, kilograms, Z up."""

from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

from hocsearch.export.bodies import FRICTION, ROOM_COLOR, Body, Physics
from hocsearch.export.folders import replacing
from hocsearch.export.placements import Asset, assets_of, quaternion
from hocsearch.export.textures import ROUGHNESS, Textures
from hocsearch.files import atomic
from hocsearch.geometry.colors import to_linear
from hocsearch.geometry.mesh import Mesh, joined
from hocsearch.geometry.transforms import affine, transform
from hocsearch.library.appearance import Part

Types = Sdf.ValueTypeNames


def write_usd(path: Path, folder: Path, physics: Physics) -> None:
    """`folder` lies beside `path`, and takes the textures."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1)
    world = UsdGeom.Xform.Define(stage, "/World").GetPrim()
    stage.SetDefaultPrim(world)
    UsdPhysics.Scene.Define(stage, "/World/physics")
    contact = UsdShade.Material.Define(stage, "/World/contact")
    friction = UsdPhysics.MaterialAPI.Apply(contact.GetPrim())
    friction.CreateStaticFrictionAttr(FRICTION)
    friction.CreateDynamicFrictionAttr(FRICTION)
    UsdShade.MaterialBindingAPI.Apply(world).Bind(contact, materialPurpose="physics")
    _add_room(stage, physics)
    stage.CreateClassPrim("/Models")
    textures = Textures()
    for asset in assets_of([body.placement for body in physics.bodies]):
        _add_asset(stage, asset, textures, folder.name)
    for body in physics.bodies:
        _add_body(stage, body)
    with replacing(folder) as partial:
        textures.write(partial)
    with atomic(path) as partial:
        partial.write_text(stage.GetRootLayer().ExportToString(), encoding="utf-8")


def _quaternion(rotation: np.ndarray) -> Gf.Quatd:
    return Gf.Quatd(*quaternion(rotation))


def _pose(prim: UsdGeom.Xformable, matrix: np.ndarray) -> None:  # (4, 4) rigid
    prim.AddTranslateOp().Set(Gf.Vec3d(*matrix[:3, 3]))
    prim.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(_quaternion(matrix[:3, :3]))


def _add_mesh(stage: Usd.Stage, path: str, mesh: Mesh) -> UsdGeom.Mesh:
    prim, points = UsdGeom.Mesh.Define(stage, path), mesh.vertices.round(5)
    prim.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    prim.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([points.min(0), points.max(0)])))
    prim.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(mesh.faces), 3)))
    prim.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(mesh.faces.ravel()))
    prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    return prim


def _add_collider(stage: Usd.Stage, path: str, mesh: Mesh, approximation: str) -> UsdGeom.Mesh:
    prim = _add_mesh(stage, path, mesh)
    UsdPhysics.CollisionAPI.Apply(prim.GetPrim())
    UsdPhysics.MeshCollisionAPI.Apply(prim.GetPrim()).CreateApproximationAttr(approximation)
    return prim


def _add_room(stage: Usd.Stage, physics: Physics) -> None:
    floor, slab = UsdGeom.Cube.Define(stage, "/World/floor"), physics.floor_slab
    _pose(floor, affine(slab.rotation, slab.center))
    floor.AddScaleOp().Set(Gf.Vec3f(*slab.size / 2))  # A cube's sides are 2 long.
    floor.CreateDisplayColorAttr([ROOM_COLOR])
    UsdPhysics.CollisionAPI.Apply(floor.GetPrim())
    if physics.static:
        vertices, faces = joined([hull.mesh for hull in physics.static])
        local = Mesh(vertices - slab.center, faces)  # Points are in single precision.
        scan = _add_collider(stage, "/World/scan", local, UsdPhysics.Tokens.none)
        _pose(scan, affine(np.eye(3), slab.center))
        scan.CreateDisplayColorAttr([ROOM_COLOR])


def _add_asset(stage: Usd.Stage, asset: Asset, textures: Textures, folder: str) -> None:
    root = UsdGeom.Xform.Define(stage, f"/Models/{asset.name}").GetPath()
    for number, part in enumerate(asset.parts):
        mesh = _add_mesh(stage, f"{root}/part_{number}", part.mesh)
        mesh.CreateDoubleSidedAttr(True)
        mesh.CreateDisplayColorAttr([Gf.Vec3f(*to_linear(part.color)[:3].tolist())])
        file = None
        if part.texture is not None and part.uv is not None:
            file = f"./{folder}/{textures.name(part.texture)}"
            uv = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Types.TexCoord2fArray, "vertex")
            uv.Set(Vt.Vec2fArray.FromNumpy(part.uv))
        material = _add_material(stage, f"{root}/material_{number}", part, file)
        UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)


def _add_material(stage: Usd.Stage, path: str, part: Part, file: str | None) -> UsdShade.Material:
    def shader(kind: str) -> UsdShade.Shader:
        node = UsdShade.Shader.Define(stage, f"{path}/{kind}")
        node.CreateIdAttr(kind)
        return node

    material, surface = UsdShade.Material.Define(stage, path), shader("UsdPreviewSurface")
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", Types.Token))
    *color, opacity = to_linear(part.color).tolist()
    surface.CreateInput("roughness", Types.Float).Set(ROUGHNESS)
    surface.CreateInput("opacity", Types.Float).Set(opacity)
    diffuse = surface.CreateInput("diffuseColor", Types.Color3f)
    diffuse.Set(Gf.Vec3f(*color))
    if file:
        uv, texture = shader("UsdPrimvarReader_float2"), shader("UsdUVTexture")
        uv.CreateInput("varname", Types.String).Set("st")
        texture.CreateInput("st", Types.Float2).ConnectToSource(
            uv.CreateOutput("result", Types.Float2)
        )
        texture.CreateInput("file", Types.Asset).Set(file)
        texture.CreateInput("scale", Types.Float4).Set(Gf.Vec4f(*color, 1))
        for wrap in "wrapS", "wrapT":
            texture.CreateInput(wrap, Types.Token).Set("repeat")
        diffuse.ConnectToSource(texture.CreateOutput("rgb", Types.Float3))
    return material


def _add_body(stage: Usd.Stage, body: Body) -> None:
    placement = body.placement
    root = UsdGeom.Xform.Define(stage, f"/World/{placement.name}")
    _pose(root, placement.scene_from_body)
    root.GetPrim().SetCustomData(placement.facts)
    if body.free:
        UsdPhysics.RigidBodyAPI.Apply(root.GetPrim())
    center, axes, moments = body.principal_inertia
    mass = UsdPhysics.MassAPI.Apply(root.GetPrim())
    mass.CreateMassAttr(body.mass)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*center))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(_quaternion(axes)))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments))
    visual = UsdGeom.Xform.Define(stage, f"{root.GetPath()}/visual")
    visual.AddScaleOp().Set(Gf.Vec3f(*placement.scale))
    visual.GetPrim().GetReferences().AddInternalReference(f"/Models/{placement.asset.name}")
    body_from_scene = np.linalg.inv(placement.scene_from_body)
    for number, hull in enumerate(body.parts):
        mesh = Mesh(transform(body_from_scene, hull.vertices), hull.mesh.faces)
        path = f"{root.GetPath()}/collision_{number}"
        collider = _add_collider(stage, path, mesh, UsdPhysics.Tokens.convexHull)
        collider.CreatePurposeAttr(UsdGeom.Tokens.guide)

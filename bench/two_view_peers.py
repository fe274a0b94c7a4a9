"""The peers of two views, and COLMAP. peers.py takes the requests."""

import functools
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import poselib
import pycolmap

pycolmap.logging.minloglevel = 2


def clocked(work):
    """On one thread, the CPU time of the whole process."""
    clock = time.process_time if cv2.getNumThreads() == 1 else time.perf_counter
    start = clock()
    result = work()
    return clock() - start, result


def extract(detector, file):
    return detector.detectAndCompute(cv2.imread(file, cv2.IMREAD_GRAYSCALE), None)


def sift(file):
    return extract(cv2.SIFT_create(), file)


untimed_sift = functools.cache(sift)


def ratio_matches(features_of, matcher, a, b):
    (first, wanted), (second, seen) = features_of(a), features_of(b)
    kept = [m for m, n in matcher.knnMatch(wanted, seen, 2) if m.distance < 0.8 * n.distance]
    kept.sort(key=lambda match: match.distance)
    return np.array([first[m.queryIdx].pt + second[m.trainIdx].pt for m in kept]).reshape(-1, 4)


def as_pose(rotation, translation):
    return {"rotation": rotation.ravel().tolist(), "translation": translation.ravel().tolist()}


def pose_by_opencv(a, b, cameras):
    def work():
        points = ratio_matches(sift, cv2.BFMatcher(), a, b)
        matrices = np.reshape(cameras, (2, 3, 3))
        first, second = (
            cv2.undistortPoints(points[:, None, 2 * i : 2 * i + 2].copy(), matrices[i], None) for i in (0, 1)
        )
        essential, inliers = cv2.findEssentialMat(
            first, second, np.eye(3), cv2.USAC_ACCURATE, 0.9999, 1 / matrices[0, 0, 0]
        )
        if essential is None:
            return None
        return as_pose(*cv2.recoverPose(essential[:3], first, second, np.eye(3), mask=inliers)[1:3])

    seconds, pose = clocked(work)
    return {"seconds": seconds, "pose": pose}


def tentative_matches(a, b):
    return {"points": ratio_matches(untimed_sift, cv2.BFMatcher(), a, b).ravel().tolist()}


def pose_by_poselib(points, cameras):
    points = np.reshape(points, (-1, 4))
    first, second = points[:, :2].copy(), points[:, 2:].copy()
    pinholes = [
        {"model": "PINHOLE", "width": 0, "height": 0, "params": [k[0], k[4], k[2], k[5]]} for k in cameras
    ]
    seconds, (pose, _) = clocked(lambda: poselib.estimate_relative_pose(first, second, *pinholes))
    return {"seconds": seconds, "pose": as_pose(pose.R, pose.t)}


def fundamental_by_poselib(points):
    points = np.reshape(points, (-1, 4))
    first, second = points[:, :2].copy(), points[:, 2:].copy()
    seconds, (fundamental, _) = clocked(lambda: poselib.estimate_fundamental(first, second))
    return {"seconds": seconds, "fundamental": fundamental.ravel().tolist()}


def pose_from_fundamental(fundamental, points, cameras):
    """Both sides' fundamental matrices are judged by the pose that they give with the true cameras."""
    points, (first, second) = np.reshape(points, (-1, 4)), np.reshape(cameras, (2, 3, 3))
    rays = [cv2.undistortPoints(points[:, None, i : i + 2].copy(), k, None) for i, k in ((0, first), (2, second))]
    essential = second.T @ np.reshape(fundamental, (3, 3)) @ first
    return {"pose": as_pose(*cv2.recoverPose(essential, *rays, np.eye(3))[1:3])}


def match_by_asift(a, b):
    def work():
        asift = functools.partial(extract, cv2.AffineFeature.create(cv2.SIFT_create()))
        points = ratio_matches(asift, cv2.FlannBasedMatcher({"algorithm": 1, "trees": 5}, {}), a, b)
        if len(points) < 4:
            return points[:0]
        found, inliers = cv2.findHomography(points[:, :2], points[:, 2:], cv2.USAC_MAGSAC, 3, maxIters=10000)
        return points[:0] if found is None else points[inliers[:, 0] == 1]

    seconds, points = clocked(work)
    return {"seconds": seconds, "verified": len(points) >= 15, "points": points.ravel().tolist()}


def colmap_database(folder, file):
    Path(file).unlink(missing_ok=True)
    threads = {"num_threads": cv2.getNumThreads()}

    def work():
        pycolmap.extract_features(file, folder, extraction_options=threads)
        pycolmap.match_exhaustive(file, matching_options=threads)

    return {"seconds": clocked(work)[0]}


def retrieve_by_colmap(files):
    """Every photo is indexed, and is then a query. The tree is learned from them too, which is not timed."""
    threads = {"num_threads": cv2.getNumThreads()}
    names = [Path(file).name for file in files]
    with tempfile.TemporaryDirectory() as folder:
        file, tree = Path(folder, "colmap.db"), Path(folder, "tree.bin")
        extracting, _ = clocked(
            lambda: pycolmap.extract_features(file, Path(files[0]).parent, names, extraction_options=threads)
        )
        with pycolmap.Database.open(file) as database:
            groups = {image.image_id: names.index(image.name) // 4 for image in database.read_all_images()}
            descriptors = np.vstack([database.read_descriptors(number).data for number in groups])
            index = pycolmap.VisualIndex.create(128, 64)
            index.build(
                pycolmap.VisualIndex.BuildOptions(num_visual_words=8192, num_iterations=5, num_rounds=1),
                pycolmap.FeatureDescriptorsFloat(pycolmap.FeatureExtractorType.SIFT, np.float32(descriptors)),
            )
            index.write(tree)
            options = pycolmap.VocabTreePairingOptions(vocab_tree_path=tree, num_images=4, **threads)
            indexing, generator = clocked(lambda: pycolmap.VocabTreePairGenerator(options, database))
            querying, pairs = clocked(generator.all_pairs)
    found = sum(groups[a] == groups[b] for a, b in pairs)
    return {
        "extract": {"seconds": extracting, "quality": len(descriptors) / len(files)},
        "index": {"seconds": extracting + indexing},
        "query": {"seconds": extracting + querying, "quality": found / len(files)},
    }


def colmap_poses(folder, file):
    """The poses in the largest model that COLMAP's mapper makes of a database, by image name."""
    with tempfile.TemporaryDirectory() as output:
        models = pycolmap.incremental_mapping(file, folder, output, {"num_threads": 1, "random_seed": 1})
    model = max(models.values(), key=lambda each: each.num_reg_images(), default=None)
    images = [model.image(number) for number in model.reg_image_ids()] if model else []
    return {
        image.name: as_pose(image.cam_from_world().rotation.matrix(), image.cam_from_world().translation)
        for image in images
    }

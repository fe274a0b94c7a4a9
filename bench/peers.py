"""Runs the peers for bench/speed.mts: one JSON request a line in, one JSON answer a line out.

Each function returns the seconds that the peer's own work took, and what shows its quality.
"""

import functools
import json
import sys
import time

import cv2
import faiss
import numpy as np
import sklearn
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


@functools.cache
def matrix(file, dims, kind):
    return np.fromfile(file, dtype=kind).reshape(-1, dims).astype(np.float32)


@functools.cache
def grey(file):
    return cv2.imread(file, cv2.IMREAD_GRAYSCALE)


def flat_index(centres):
    index = faiss.IndexFlatL2(centres.shape[1])
    index.add(centres)
    return index


def objective(points, centres):
    return float(flat_index(centres.astype(np.float32)).search(points, 1)[0].mean())


def versions():
    return {"OpenCV": cv2.__version__, "faiss": faiss.__version__, "scikit-learn": sklearn.__version__}


def set_threads(threads):
    cv2.setNumThreads(threads)
    faiss.omp_set_num_threads(threads)
    threadpool_limits(threads)
    return {}


def sift(files):
    images = [grey(file) for file in files]
    detector = cv2.SIFT_create()
    seconds, counts = timed(lambda: [len(detector.detectAndCompute(i, None)[0]) for i in images])
    return {"seconds": seconds, "quality": sum(counts) / len(files)}


def homography(a, b):
    def work():
        detector = cv2.SIFT_create()
        (pa, da), (pb, db) = (detector.detectAndCompute(cv2.imread(f, 0), None) for f in (a, b))
        pairs = cv2.BFMatcher().knnMatch(da, db, k=2)
        good = [m for m, n in pairs if m.distance < 0.8 * n.distance]
        source = np.float32([pa[m.queryIdx].pt for m in good])
        target = np.float32([pb[m.trainIdx].pt for m in good])
        return cv2.findHomography(source, target, cv2.USAC_MAGSAC, 3.0)[0]

    seconds, found = timed(work)
    return {"seconds": seconds, "homography": found.ravel().tolist()}


def kmeans(points, k, passes):
    data = matrix(**points)
    model = faiss.Kmeans(data.shape[1], k, niter=passes, max_points_per_centroid=len(data))
    seconds, _ = timed(lambda: model.train(data))
    return {"seconds": seconds, "quality": objective(data, model.centroids)}


def mini_batch(points, k):
    data = matrix(**points)
    model = MiniBatchKMeans(k, random_state=0)
    seconds, _ = timed(lambda: model.fit(data))
    return {"seconds": seconds, "quality": objective(data, model.cluster_centers_)}


@functools.cache
def searcher(method, effort, **centres):
    words = matrix(**centres)
    if method == "flann":
        forest = cv2.flann_Index(words, {"algorithm": 1, "trees": 8})
        return lambda points: forest.knnSearch(points, 1, params={"checks": effort})[0]
    index = flat_index(words)
    if method == "hnsw":
        index = faiss.IndexHNSWFlat(words.shape[1], 32)
        index.add(words)
        index.hnsw.efSearch = effort
    return lambda points: index.search(points, 1)[1]


def quantize(points, centres, method, effort):
    data, search = matrix(**points), searcher(method, effort, **centres)
    seconds, found = timed(lambda: search(data))
    return {"seconds": seconds, "words": found.ravel().tolist()}


def index_folder(files, centres, method, effort):
    search, detector = searcher(method, effort, **centres), cv2.SIFT_create()

    def work():
        for file in files:
            descriptors = detector.detectAndCompute(cv2.imread(file, cv2.IMREAD_GRAYSCALE), None)[1]
            if descriptors is not None:
                search(512 * np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1e-9)))

    return {"seconds": timed(work)[0]}


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps(globals()[request["call"]](**request["args"])), flush=True)

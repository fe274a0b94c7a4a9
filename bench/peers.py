"""Runs the peers for bench/speed.mts: one JSON request a line in, one JSON answer a line out.

Each function returns the seconds that the peer's own work took, and what shows its quality.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys
import time

import cv2
import faiss
import numpy as np
import sklearn
from sklearn.cluster import MiniBatchKMeans
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

import two_view_peers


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


@functools.cache
def vlfeat():
    library = ctypes.CDLL("libvl.so.1")
    library.vl_dsift_new_basic.restype = ctypes.POINTER(ctypes.c_int)
    return library


def address(array):
    return array.ctypes.data_as(ctypes.c_void_p)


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
    vlfeat().vl_set_num_threads(ctypes.c_size_t(threads))
    return {}


def sift(files):
    images = [grey(file) for file in files]
    detector = cv2.SIFT_create()
    seconds, counts = timed(lambda: [len(detector.detectAndCompute(i, None)[0]) for i in images])
    return {"seconds": seconds, "quality": sum(counts) / len(files)}


def sift_of_files(files, pixels):
    """Shrinks to the same area as we do, and lets the JPEG decoder do what it can of that."""
    detector = cv2.SIFT_create()
    halve = grey(files[0]).size >= 4 * pixels and files[0].endswith(".jpg")

    def count(file):
        image = cv2.imread(file, cv2.IMREAD_REDUCED_GRAYSCALE_2 if halve else cv2.IMREAD_GRAYSCALE)
        if image.size > pixels:
            scale = (pixels / image.size) ** 0.5
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return len(detector.detectAndCompute(image, None)[0])

    seconds, counts = timed(lambda: [count(file) for file in files])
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


def dense_sift(files, patch, step):
    # Fields of VlDsiftFilter, counted in ints; their accessors are inline functions.
    flat_window, frame_count = 13, 16
    images, counts = [grey(file).astype(np.float32) for file in files], []

    def work():
        for image in images:
            dense = vlfeat().vl_dsift_new_basic(image.shape[1], image.shape[0], step, patch // 4)
            dense[flat_window] = 1
            vlfeat().vl_dsift_process(dense, address(image))
            counts.append(dense[frame_count])
            vlfeat().vl_dsift_delete(dense)

    return {"seconds": timed(work)[0], "quality": sum(counts) / len(files)}


def fisher(points, images, ours, **parts):
    axes, offset, weights, means, variances = (
        matrix(**parts[name]) for name in ("axes", "offset", "weights", "means", "variances")
    )
    count, dims = means.shape
    size, float_type, improved = ctypes.c_size_t, 1, 3

    def encode(descriptors):
        data, vector = descriptors @ axes + offset, np.empty(2 * count * dims, np.float32)
        vlfeat().vl_fisher_encode(
            address(vector), float_type, address(means), size(dims), size(count),
            address(variances), address(weights), address(data), size(len(data)), improved,
        )
        return vector

    parts = np.split(matrix(**points), images)
    seconds, vectors = timed(lambda: [encode(part) for part in parts])
    # VLFeat lists all the means and then all the variances.
    first = vectors[0].reshape(2, count, dims).transpose(1, 0, 2).ravel()
    return {"seconds": seconds, "quality": float(first @ matrix(**ours).ravel())}


def svm(training, labels, testing, truth, kernel, cost, gamma):
    """scikit-learn carries LIBLINEAR and LIBSVM, and spares them their text files."""
    model = (
        LinearSVC(C=cost, dual=True, tol=0.1)
        if kernel == "linear"
        else SVC(C=cost, gamma=gamma, cache_size=512)
    )
    data = matrix(**training).astype(np.float64)
    seconds, _ = timed(lambda: model.fit(data, labels))
    return {"seconds": seconds, "quality": model.score(matrix(**testing), truth)}


def mallet(corpus, topics, words, sweeps, threads, phi):
    home = os.path.join(sys.prefix, "..", "mallet", "bin")

    def run(*args):
        environment = {**os.environ, "PATH": f"{home}:{os.environ['PATH']}"}
        command = [f"{home}/mallet", *map(str, args)]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True, env=environment))[0]

    def train(count):
        return run(
            "train-topics", "--input", f"{corpus}.mallet", "--num-topics", topics, "--alpha", topics,
            "--beta", 0.01, "--num-iterations", count, "--num-threads", threads, "--random-seed", 1,
            "--show-topics-interval", 0, "--word-topic-counts-file", f"{corpus}.counts",
        )

    if not os.path.exists(f"{corpus}.mallet"):
        run("import-file", "--input", corpus, "--output", f"{corpus}.mallet", "--keep-sequence",
            "--token-regex", r"\S+")
    # Starting Java and reading the corpus are taken off.
    seconds = -train(0) + train(sweeps)
    counts = np.full((topics, words), 0.01)
    with open(f"{corpus}.counts") as lines:
        for _, word, *pairs in map(str.split, lines):
            for topic, count in (map(int, pair.split(":")) for pair in pairs):
                counts[topic, int(word)] += count
    (counts / counts.sum(1, keepdims=True)).astype(np.float32).tofile(phi)
    return {"seconds": seconds}


def ncsc(training, labels, testing, kappa):
    samples, queries, labels = matrix(**training), matrix(**testing), np.array(labels)
    bases = []
    for sample, label in zip(samples, labels):
        mates = samples[labels == label] - sample
        bases.append(np.linalg.qr(mates[np.argsort((mates**2).sum(1))[1:kappa]].T)[0].T)
    bases = np.array(bases)
    own, flat = np.einsum("nkd,nd->nk", bases, samples), bases.reshape(-1, samples.shape[1])
    squares = (samples**2).sum(1)

    def work():
        along = (queries @ flat.T).reshape(len(queries), *own.shape)
        along -= own
        distances = squares - 2 * queries @ samples.T - np.einsum("qnk,qnk->qn", along, along)
        return labels[distances.argmin(1)]

    seconds, found = timed(work)
    return {"seconds": seconds, "labels": found.tolist()}


def outline(template, transform):
    height, width = template.shape
    corners = np.array([[[0, 0], [width, 0], [width, height], [0, height]]]) - 0.5
    return {"region": cv2.perspectiveTransform(corners, transform)[0].tolist()}


def locate_each(pairs, locate):
    images = [(grey(template), grey(scene)) for template, scene in pairs]
    seconds, places = timed(lambda: [locate(*pair) for pair in images])
    return {"seconds": seconds, "places": places}


def match_template(pairs, scales):
    def locate(template, scene):
        boxes, scores = [], []
        for scale in scales:
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            resized = cv2.resize(template, None, fx=scale, fy=scale, interpolation=method)
            result = cv2.matchTemplate(scene, resized, cv2.TM_CCOEFF_NORMED)
            for at in np.flatnonzero(result > 0.9):
                y, x = divmod(int(at), result.shape[1])
                boxes.append([x, y, *resized.shape[::-1]])
                scores.append(float(result[y, x]))
        height, width = template.shape
        kept = [boxes[i] for i in cv2.dnn.NMSBoxes(boxes, scores, 0, 0.3)]
        return [outline(template, np.array([[w / width, 0, x], [0, h / height, y], [0, 0, 1]])) for x, y, w, h in kept]

    return locate_each(pairs, locate)


def locate_by_sift(pairs):
    detector = cv2.SIFT_create()

    def locate(template, scene):
        (own, wanted), (points, seen) = (detector.detectAndCompute(i, None) for i in (template, scene))
        if len(own) < 2:
            return []
        matches = [a for a, b in cv2.BFMatcher().knnMatch(seen, wanted, 2) if a.distance < 0.8 * b.distance]
        source = np.float32([own[match.trainIdx].pt for match in matches])
        target = np.float32([points[match.queryIdx].pt for match in matches])
        places = []
        while len(source) >= 8:
            transform, inliers = cv2.findHomography(source, target, cv2.RANSAC, 3)
            if transform is None or inliers.sum() < 8:
                break
            places.append(outline(template, transform))
            source, target = source[inliers[:, 0] == 0], target[inliers[:, 0] == 0]
        return places

    return locate_each(pairs, locate)


for line in sys.stdin:
    request = json.loads(line)
    call = globals().get(request["call"]) or getattr(two_view_peers, request["call"])
    print(json.dumps(call(**request["args"])), flush=True)

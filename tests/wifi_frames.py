"""Whole 802.11a and n frames, bit by bit as the standard words it, sharing no product code."""

import binascii

import numpy as np
from wifi_reference import LONG, SHORT

LEGACY = {  # Mbit/s: RATE bits, bits a tone, code rate
    6: ("1101", 1, (1, 2)),
    9: ("1111", 1, (3, 4)),
    12: ("0101", 2, (1, 2)),
    18: ("0111", 2, (3, 4)),
    24: ("1001", 4, (1, 2)),
    36: ("1011", 4, (3, 4)),
    48: ("0001", 6, (2, 3)),
    54: ("0011", 6, (3, 4)),
}
MCS = [(1, (1, 2)), (2, (1, 2)), (2, (3, 4)), (4, (1, 2)), (4, (3, 4))]
MCS += [(6, (2, 3)), (6, (3, 4)), (6, (5, 6))]
STOLEN = {(1, 2): [], (2, 3): [3], (3, 4): [3, 4], (5, 6): [3, 4, 7, 8]}
LEVELS = {"0": -1, "1": 1, "00": -3, "01": -1, "11": 1, "10": 3}
LEVELS |= {"000": -7, "001": -5, "011": -3, "010": -1, "110": 1, "111": 3, "101": 5, "100": 7}
PILOT_TONES = [-21, -7, 7, 21]
LEAD = 40


def mac_frame(sender, octets=60, control="0800", rng=None):
    body = bytes.fromhex(control + "0000" + "E4907E152A16" + sender.replace(":", ""))
    body = (body + (rng.bytes(octets) if rng else bytes(octets)))[: octets - 4]
    return body + binascii.crc32(body).to_bytes(4, "little")


def aggregate(frames):
    """An A-MPDU, less the delimiters' CRCs."""
    parts = [(len(f) << 4).to_bytes(2, "little") + b"\0\x4e" + f for f in frames]
    return b"".join(part + bytes(-len(part) % 4) for part in parts)


def lowest_first(value, count):
    return [value >> i & 1 for i in range(count)]


def scrambler(state, count):
    register, out = lowest_first(state, 7), []
    for _ in range(count):
        out.append(register[3] ^ register[6])
        register = [out[-1], *register[:6]]
    return out


POLARITY = [1 - 2 * bit for bit in scrambler(127, 127)]


def coded(bits, rate):
    register, out = 0, []
    for bit in bits:
        register = register >> 1 | bit << 6
        out += [(register & g).bit_count() & 1 for g in (0o133, 0o171)]
    return [bit for i, bit in enumerate(out) if i % (2 * rate[0]) not in STOLEN[rate]]


def symbols(bits, depth, rate, first, edge=26, turn=1):
    """Each symbol's tones from -28 to 28."""
    data = [k for k in range(-edge, edge + 1) if k and k not in PILOT_TONES]
    size, columns, s = len(data) * depth, 13 if edge == 28 else 16, max(depth // 2, 1)
    code = coded(bits, rate)
    for n in range(len(code) // size):
        mixed = [""] * size
        for k in range(size):
            i = size // columns * (k % columns) + k // columns
            mixed[s * (i // s) + (i + size - columns * i // size) % s] = str(code[n * size + k])
        axes = [LEVELS["".join(mixed[i : i + s])] for i in range(0, size, s)]
        points = np.array(axes) if depth == 1 else np.array(axes, float).view(complex)
        tones = np.zeros(57, complex)
        tones[np.add(data, 28)] = turn * points / {1: 1, 2: 2, 4: 10, 6: 42}[depth] ** 0.5
        signs = np.roll([1, 1, 1, -1], -n * (edge == 28))
        tones[np.add(PILOT_TONES, 28)] = signs * POLARITY[(first + n) % 127]
        yield tones * (52 / (len(data) + 4)) ** 0.5


def data_symbols(frame, depth, rate, first, edge):
    each = (2 * edge - 4) * depth * rate[0] // rate[1]
    bits = [0] * 16 + [bit for octet in frame for bit in lowest_first(octet, 8)]
    tail, bits = len(bits), bits + [0] * (6 + -(len(bits) + 6) % each)
    bits = [a ^ b for a, b in zip(bits, scrambler(93, len(bits)), strict=True)]
    bits[tail : tail + 6] = [0] * 6
    return list(symbols(bits, depth, rate, first, edge))


def opening(mbps, octets):
    """Fields as (samples, tones), up to L-SIG."""
    bits = [*map(int, LEGACY[mbps][0]), 0, *lowest_first(octets, 12)]
    (signal,) = symbols([*bits, sum(bits) % 2, *[0] * 6], 1, (1, 2), 0)
    return [(160, np.pad(SHORT, 2)), (160, np.pad(LONG, 2)), (80, signal)]


def second_field(word, first_turn):
    bits, register = lowest_first(word, 34), [1] * 8
    for bit in bits:
        c = register[7] ^ bit
        register = [c, register[0] ^ c, register[1] ^ c, *register[2:7]]
    bits += [1 - bit for bit in register[::-1]] + [0] * 6
    first, second = (list(symbols(bits, 1, (1, 2), 1, turn=turn)) for turn in (first_turn, 1j))
    return [(80, first[0]), (80, second[1])]


def legacy(frame, mbps=6):
    data = data_symbols(frame, *LEGACY[mbps][1:], first=1, edge=26)
    return opening(mbps, len(frame)) + [(80, tones) for tones in data]


def high_throughput(frame, mcs=0, short_guard=False, aggregated=False, wide=False):
    data = data_symbols(frame, *MCS[mcs % 8], first=3, edge=28)
    word = mcs | wide << 7 | len(frame) << 8 | 7 << 24 | aggregated << 27 | short_guard << 31
    training = [(80, np.pad(SHORT, 2)), (80, np.r_[1, 1, LONG, -1, -1] * (52 / 56) ** 0.5)]
    head = opening(6, 3 * len(data) + 9) + second_field(word, 1j) + training
    return head + [(72 if short_guard else 80, tones) for tones in data]


def very_high_throughput(width_mhz):
    """Up to the end of VHT-SIG-A."""
    return opening(6, 30) + second_field([20, 40, 80].index(width_mhz), 1)


def waveform(fields, rate_hz=20e6, clock_ppm=0.0, shift=0):
    """Between silences; `shift` samples of 20 MS/s ahead, cyclically."""
    ends = np.cumsum([length for length, _ in fields])
    time = np.arange(round((ends[-1] + 2 * LEAD) * rate_hz / 20e6)) * 20e6 / rate_hz - LEAD
    time *= 1 + 1e-6 * clock_ppm
    iq = np.zeros(len(time), complex)
    for end, (length, tones) in zip(ends, fields, strict=True):
        during = slice(*np.searchsorted(time, [end - length - 1e-6, end - 1e-6]))
        turns = np.outer(time[during] - end + shift, np.arange(-28, 29)) / 64
        iq[during] = np.exp(2j * np.pi * turns) @ tones / 52**0.5
    return iq

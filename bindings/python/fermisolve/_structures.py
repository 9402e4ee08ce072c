"""The structures of fermisolve.h and fermisolve_io.h. A test compares each field's place with the C compiler's."""

from ctypes import CFUNCTYPE, Structure, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p

Poll = CFUNCTYPE(c_int, c_void_p)


class Values(Structure):
    c_name = "fermisolve_values"
    _fields_ = (("data", c_void_p), ("stride", c_int64), ("value", c_double))


class Axis(Structure):
    c_name = "fermisolve_axis"
    _fields_ = (("values", c_void_p), ("count", c_int64), ("repeat", c_int64))


class Range(Structure):
    c_name = "fermisolve_range"
    _fields_ = (("first", c_int64), ("count", c_int64))


class MeshRecord(Structure):
    c_name = "fermisolve_mesh"
    _fields_ = (
        ("spins", c_int64),
        ("kpoints", c_int64),
        ("degeneracy", c_double),
        ("share_within", c_double),
        ("divisions", c_int64 * 3),
        ("kmap", c_void_p),
        ("reciprocal", c_double * 9),
        ("diagonal", c_int64),
        ("tetrahedra", c_int64),
        ("corners", c_void_p),
        ("multiplicity", c_void_p),
    )


class DefectsRecord(Structure):
    c_name = "fermisolve_defects"
    _fields_ = (
        ("rows", c_int64),
        ("defects", c_int64),
        ("elements", c_int64),
        ("defect", c_void_p),
        ("site", c_void_p),
        ("charge", c_void_p),
        ("energy", c_void_p),
        ("sites", c_void_p),
        ("degeneracy", c_void_p),
        ("atoms", c_void_p),
        ("potentials", c_void_p),
        ("volume", Values),
        ("vbm", Values),
        ("vbm_given", c_int64),
        ("dilute", c_int64),
        ("excess_is_density", c_int64),
        ("fixed_totals", c_void_p),
        ("fixed_states", c_void_p),
        ("anneal_kT_axis", Axis),
        ("anneal_gap_change_axis", Axis),
        ("freeze_states", c_int64),
        ("mobile", c_void_p),
    )


class Method(Structure):
    c_name = "fermisolve_method"
    _fields_ = (("smearing", c_int32), ("order", c_int32), ("mesh", c_void_p))


class OriginRecord(Structure):
    c_name = "fermisolve_origin"
    _fields_ = (("kpoint_weight", Values), ("excess", Values), ("edge_tail", Values), ("metal", Values))


class Shape(Structure):
    c_name = "fermisolve_shape"
    _fields_ = (("rank", c_int64), ("lengths", c_int64 * 2))


class Channel(Structure):
    c_name = "fermisolve_channel"
    _fields_ = (("name", c_char_p), ("shape", Shape), ("values", c_void_p))


class Observable(Structure):
    c_name = "fermisolve_observable"
    _fields_ = (("name", c_char_p), ("channel", c_char_p), ("function", c_int64))


class Gradient(Structure):
    c_name = "fermisolve_gradient"
    _fields_ = (
        ("on_mu", c_void_p),
        ("on_energy", c_void_p),
        ("on_entropy", c_void_p),
        ("on_free_energy", c_void_p),
        ("on_occupations", c_void_p),
        ("entropy", c_void_p),
        ("on_levels", c_void_p),
        ("on_count", c_void_p),
        ("on_kT", c_void_p),
    )


class Problem(Structure):
    c_name = "fermisolve_problem"
    _fields_ = (
        ("size", c_size_t),
        ("systems", c_int64),
        ("length", c_int64),
        ("offsets", c_void_p),
        ("levels", c_void_p),
        ("weights", c_void_p),
        ("weight", c_double),
        ("electrons", Values),
        ("excess", Values),
        ("kT", Values),
        ("guess", Values),
        ("closed_shell_tolerance", c_double),
        ("level_type", c_int32),
        ("shared_weights", c_int32),
        ("smearing", c_int32),
        ("order", c_int32),
        ("properties", c_int32),
        ("reserved", c_int32),
        ("points", c_int64),
        ("kT_axis", Axis),
        ("excess_axis", Axis),
        ("mu_axis", Axis),
        ("excess_scale", Values),
        ("mu", Values),
        ("mu_given", c_int64),
        ("mesh", c_void_p),
        ("defects", c_void_p),
        ("corrected", c_int64),
        ("correction", Values),
        ("volume", Values),
        ("area", Values),
        ("excess_per", c_int64),
        ("method_of", c_void_p),
        ("methods", c_void_p),
        ("method_count", c_int64),
        ("channels", c_void_p),
        ("channel_count", c_int64),
        ("observables", c_void_p),
        ("observable_count", c_int64),
        ("unit_in_ev", c_double),
        ("kT_is_temperature", c_int64),
        ("origin", OriginRecord),
        ("poll", c_void_p),
        ("poll_state", c_void_p),
        ("interpolation", c_void_p),
        ("transport", c_void_p),
        ("growth", c_void_p),
    )


class Column(Structure):
    c_name = "fermisolve_column"
    _fields_ = (("name", c_char_p), ("data", c_void_p))


class ResultRecord(Structure):
    c_name = "fermisolve_result"
    _fields_ = (
        ("mu", c_double),
        ("energy", c_double),
        ("entropy", c_double),
        ("free_energy", c_double),
        ("residual", c_double),
        ("status", c_int64),
        ("dn_dmu", c_double),
        ("heat_capacity", c_double),
        ("vbm", c_double),
        ("cbm", c_double),
        ("n", c_double),
        ("p", c_double),
        ("reserved", c_double * 4),
    )


class Piece(Structure):
    c_name = "fermisolve_piece"
    _fields_ = (("range", Range), ("levels", c_void_p), ("weights", c_void_p), ("channels", c_void_p * 4))


class Source(Structure):
    c_name = "fermisolve_source"
    _fields_ = (
        ("state", c_void_p),
        ("has_weights", c_int64),
        ("read", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("fill_device", c_void_p),
    )


class ArrayRecord(Structure):
    c_name = "fermisolve_array"
    _fields_ = (("name", c_char_p), ("type", c_int64), ("rank", c_int64), ("shape", c_int64 * 32), ("data", c_void_p))


Skipped = CFUNCTYPE(None, c_void_p, c_char_p)


class ImportRequest(Structure):
    c_name = "fermisolve_import_request"
    _fields_ = (
        ("output", c_char_p),
        ("paths", c_void_p),
        ("path_count", c_int64),
        ("options", c_void_p),
        ("option_count", c_int64),
        ("skipped", Skipped),
        ("poll", c_void_p),
        ("state", c_void_p),
    )


class BandsRecord(Structure):
    c_name = "fermisolve_bands"
    _fields_ = (
        ("lattice", c_double * 9),
        ("spins", c_int64),
        ("bands", c_int64),
        ("degeneracy", c_double),
        ("vector_count", c_int64),
        ("star_count", c_int64),
        ("vectors", c_void_p),
        ("stars", c_void_p),
        ("coefficients", c_void_p),
        ("doubts", c_void_p),
        ("rotation_count", c_int64),
        ("rotations", c_void_p),
        ("run_mesh", c_int64 * 3),
        ("hamiltonian", c_void_p),
    )


class Interpolation(Structure):
    c_name = "fermisolve_interpolation"
    _fields_ = (
        ("mesh", c_int64 * 3),
        ("tolerance", c_double),
        ("models", c_void_p),
        ("make", c_void_p),
        ("release", c_void_p),
        ("state", c_void_p),
    )


class TransportRecord(Structure):
    c_name = "fermisolve_transport"
    _fields_ = (
        ("velocities", c_char_p),
        ("length_in_angstroms", c_double),
        ("relaxation_time", c_double),
        ("lattice_conductivity", c_double),
    )


class SampledBands(Structure):
    c_name = "fermisolve_sampled_bands"
    _fields_ = (
        ("count", c_int64),
        ("kpoints", c_void_p),
        ("levels", c_void_p),
        ("weights", c_void_p),
        ("doubts", c_void_p),
    )


class DftRun(Structure):
    c_name = "fermisolve_dft_run"
    _fields_ = (
        ("lattice", c_double * 9),
        ("atoms", c_int64),
        ("positions", c_void_p),
        ("kinds", c_void_p),
        ("moments", c_void_p),
        ("spins", c_int64),
        ("spinors", c_int64),
        ("degeneracy", c_double),
        ("magnetic", c_int64),
        ("kpoint_count", c_int64),
        ("bands", c_int64),
        ("kpoints", c_void_p),
        ("weights", c_void_p),
        ("levels", c_void_p),
        ("mesh", c_int64 * 3),
        ("rotation_count", c_int64),
        ("rotations", c_void_p),
        ("extra_count", c_int64),
        ("extra_kpoints", c_void_p),
        ("extra_levels", c_void_p),
    )

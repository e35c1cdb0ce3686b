"""Surveys: LAS files of any size, in tiles on disk; terrain models; road and its profile along a path."""

from roadplane.survey.classified import STREAMED, Classified
from roadplane.survey.contours import save_contours
from roadplane.survey.dtm import save_dtm
from roadplane.survey.files import select
from roadplane.survey.profile import Profile, profile_of
from roadplane.survey.road import with_road
from roadplane.survey.run import classify

__all__ = [
    "STREAMED",
    "Classified",
    "Profile",
    "classify",
    "profile_of",
    "save_contours",
    "save_dtm",
    "select",
    "with_road",
]

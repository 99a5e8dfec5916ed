"""The CSIL paper's two experiments on the Degree of Conflict."""

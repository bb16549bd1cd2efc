from dtp.models.dtps import Dtp, Generation, TemplateChanges

__all__ = ["Dtp", "Generation", "TemplateChanges"]

"""A skada adapter as a method: hda-audit run demo --method examples/with_skada.py:SkadaCoral"""

import numpy as np
from skada import CORALAdapter
from sklearn.linear_model import LogisticRegression


class SkadaCoral:
    """Align the sources with the unlabelled pool, then learn from them and from the target's labels."""

    def fit(self, task, seed):
        source = np.vstack([domain.x for domain in task.sources])
        # skada tells domains apart by sign. It gets copies, and no label, since it may write to what it is given.
        domains = np.repeat([1, -1], [len(source), len(task.unlabelled)])
        aligned = CORALAdapter().fit_transform(np.vstack([source, task.unlabelled]), sample_domain=domains)
        x = np.vstack([aligned[: len(source)], task.labelled.x])
        y = np.hstack([domain.y for domain in (*task.sources, task.labelled)])
        self.model = LogisticRegression(max_iter=500, random_state=seed).fit(x, y)

    def predict_proba(self, x):
        return self.model.predict_proba(x)

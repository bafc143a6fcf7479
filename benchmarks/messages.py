"""The scikit-learn peer script for text classification: python -m benchmarks.messages FILE"""

import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

table = pd.read_csv(sys.argv[1])
vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2)
pipeline = make_pipeline(vectorizer, LogisticRegression(alpha=0.1, max_iter=1000))
pipeline.fit(table["message"], table["label"])

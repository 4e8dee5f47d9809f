from tacl.meta_model import MetaModel

fastest_meta_model = MetaModel

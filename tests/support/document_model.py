"""A reference model of sources, documents and assigned metadata. It shares no code with the package."""

from dataclasses import dataclass, field

from tests.support.trees import format_tree


@dataclass
class ModelDocument:
    id: str | None  # None unless it is declared
    trees: list
    comments: dict = field(default_factory=dict)  # the metadata in its text
    metadata: dict = field(default_factory=dict)  # effective; None hides a key
    assigned: dict = field(default_factory=dict)  # to this document
    listed_id: str | None = None  # the first id that the store has shown for it

    def format_text(self):
        header = f"# newdoc id = {self.id}\n" if self.id and self.comments else ""
        header += "".join(f"# meta::{key} = {value}\n" for key, value in self.comments.items())
        return header + "".join(map(format_tree, self.trees))

    def get_visible_metadata(self):
        return {key: value for key, value in self.metadata.items() if value is not None}

    def assign_metadata(self, values):
        self.metadata = self.metadata | values
        self.assigned = self.assigned | values


@dataclass(eq=False)
class ModelSource:
    documents: list = field(default_factory=list)
    metadata: dict = field(default_factory=dict)  # assigned to the source
    is_edited: bool = False

    def append_documents(self, documents):
        """A document without an id continues the last one, if there is one."""
        for document in documents:
            if document.id is None and self.documents:
                self.documents[-1].trees = self.documents[-1].trees + document.trees
            else:
                metadata = document.comments | self.metadata
                self.documents.append(ModelDocument(document.id, document.trees, document.comments, metadata))

    def assign_metadata(self, values):
        self.metadata = self.metadata | values
        for document in self.documents:
            document.metadata = document.metadata | values
            document.assigned = {key: value for key, value in document.assigned.items() if key not in values}

    def replace_documents(self, documents):
        """Assigned values follow a declared id. Those of a leading document without one go to the new first one."""
        assigned = {document.id: document.assigned for document in self.documents}
        self.documents = []
        self.is_edited = False
        self.append_documents(documents)
        for document in self.documents:
            document.assign_metadata(assigned.get(document.id, {}))
        if self.documents[0].id not in assigned:
            self.documents[0].assign_metadata(assigned.get(None, {}))

    def find_document(self, id):
        return next((document for document in self.documents if document.id == id), None)

    def upsert_document(self, document, values):
        """Return "added", "updated" or "unchanged"."""
        old = self.find_document(document.id)
        metadata = self.metadata | document.comments | values
        if old and (old.trees, old.comments) == (document.trees, document.comments):
            if old.metadata == metadata:
                return "unchanged"
            old.metadata = metadata
            old.assigned = {}
        else:
            self.documents = [other for other in self.documents if other is not old]
            self.documents.append(ModelDocument(document.id, document.trees, document.comments, metadata))
        self.is_edited = True
        return "updated" if old else "added"

    def delete_documents(self, is_selected):
        """Return the number of documents deleted."""
        kept = [document for document in self.documents if not is_selected(document)]
        count = len(self.documents) - len(kept)
        self.documents = kept
        self.is_edited |= count > 0
        return count

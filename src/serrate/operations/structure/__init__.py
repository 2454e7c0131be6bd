"""Operations on list structure."""

from integrations.models.dimension_members import DimensionMember as DimensionMember
from integrations.models.exchange_rates import ExchangeRate as ExchangeRate
from integrations.models.mapping_rules import MappingRule as MappingRule
from integrations.models.pov import LockChange as LockChange
from integrations.models.pov import PovLock as PovLock
from integrations.models.pov import UserDefault as UserDefault

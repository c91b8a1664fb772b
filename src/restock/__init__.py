"""Demand forecasts, replenishment orders and a KPI report from sales and ERP files."""
